set -e
ln -s /setup /started-once
turnserver -n --no-cli --no-tls --no-dtls --lt-cred-mech --realm streamer --log-file /dev/null \
    --listening-port "$TURN_PORT" --user "${TURN_USERNAME:-nvidia}:${TURN_PASSWORD:-nvidia}" &>/dev/null &
# The command is read by a shell, so a report's name must be harmless there.
su nvidia -c "/opt/python/bin/python /setup/streamer.py $DEVTOOL_CMD" || true
sleep infinity  # The container outlives Selkies.
