# ach-hub on one machine. docs/deployment.md explains it.
name: ach-hub

x-common: &common
  image: ${ACH_IMAGE:-ach-hub}
  restart: unless-stopped
  # Each learner has a network of their own, and only the host reaches them all.
  network_mode: host
  logging: {driver: local}
  ulimits: {nofile: 16384} # Docker 29 gives 1,024.

services:
  hub:
    <<: *common
    build: {context: .., dockerfile: images/hub/Dockerfile}
    command: [up, --no-passwords, --backend, docker, --config, /etc/ach-hub/jupyterhub_config.py]
    env_file: .env
    pid: host # NVML names processes by the host's numbers.
    cgroup: host # The driver caps a server's GPU memory by its cgroup's path on the host.
    stop_grace_period: 30s
    volumes:
      - state:/srv/ach-hub
      - ./config:/etc/ach-hub:ro
      - ./backups:/backups
      - ${ACH_DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      - /dev/shm/ach-hub-gpus:/dev/shm/ach-hub-gpus # for the machine's other hubs
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu, utility]}]

  https:
    <<: *common
    profiles: [https] # env.example turns it on.
    pull_policy: never # It is the hub's image.
    entrypoint: [caddy, run, --config, /etc/Caddyfile]
    environment:
      ACH_ADDRESS: ${ACH_ADDRESS:-localhost}
      ACH_PORT: ${ACH_PORT:-8000}
      ACH_ACME_URL: ${ACH_ACME_URL:-https://acme-v02.api.letsencrypt.org/directory}
      XDG_DATA_HOME: /certificates
      XDG_CONFIG_HOME: /certificates
    volumes:
      - certificates:/certificates
      - ./config/Caddyfile:/etc/Caddyfile:ro
    read_only: true
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    security_opt: [no-new-privileges:true]

  relay:
    <<: *common
    pull_policy: never # It is the hub's image.
    command: [relay, --interface, docker0, --port, "${ACH_TURN_PORT:-3478}"]
    environment:
      ACH_TURN_SECRET: ${ACH_TURN_SECRET:?Copy env.example to .env, and fill it in}
    read_only: true
    user: nobody
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]

volumes:
  certificates:
  state:
