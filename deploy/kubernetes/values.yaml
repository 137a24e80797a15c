# Values for the Zero to JupyterHub chart. Leave this file as it is, and give your own after it:
# docs/kubernetes.md shows them.
hub:
  image: {name: ach-hub, tag: "1"} # your build of images/hub
  command: [tini, --]
  config:
    JupyterHub:
      authenticator_class: ach
      spawner_class: ach-kubernetes
      db_url: sqlite:////srv/jupyterhub/ach/jupyterhub.sqlite # so that a backup has it
    WorkshopAuthenticator: # They must not pass to another authenticator.
      allow_all: true
      admin_users: [admin]
    State:
      folder: /srv/jupyterhub/ach
    Host:
      service_port: 8082
    KubernetesHost:
      seat_policies: true
  extraEnv:
    ACH_STATE_DIR: /srv/jupyterhub/ach
    ACH_TURN_SECRET:
      valueFrom:
        secretKeyRef: {name: ach-relay, key: secret}
  extraConfig:
    # These are read in the order of their names, and this one must be last.
    zz-ach-hub: |
      import os

      import ach_hub
      import z2jh
      from ach_hub.backends.kubernetes.chart import check_chart

      check_chart(z2jh.get_config)
      c.Turn.secret = os.environ["ACH_TURN_SECRET"].strip()
      ach_hub.configure(c)
  concurrentSpawnLimit: 0 # A whole room may be waiting for GPUs.
  consecutiveFailureLimit: 0 # A learner's wrong option must not stop the hub.
  db:
    pvc:
      storage: 20Gi # It holds the repositories' mirrors too.
      annotations:
        helm.sh/resource-policy: keep # It says which claims are this hub's learners'.
  service:
    extraPorts:
      - {name: ach, port: 8082, targetPort: 8082}
  networkPolicy:
    ingress:
      - ports: [{port: 8082}]
        from:
          - podSelector:
              matchLabels:
                hub.jupyter.org/network-access-hub: "true"
          - podSelector:
              matchLabels: {component: hub}
    # By label, since Cilium doesn't apply the chart's ranges of addresses to pods.
    egress:
      - to:
          - podSelector:
              matchLabels: {component: hub}
          - podSelector:
              matchExpressions: [{key: ach-hub.streamer, operator: Exists}]
          - podSelector:
              matchExpressions: [{key: ach-hub.collector, operator: Exists}]

proxy:
  https:
    enabled: true # Give it your hosts. The hub won't start on plain HTTP.
  chp:
    networkPolicy:
      egress:
        - &to-our-service
          ports: [{port: 8082}]
          to:
            - podSelector:
                matchLabels: {component: hub}

singleuser:
  storage:
    type: none # ach-hub makes a claim for each workspace and home.
  fsGid: 1000
  cloudMetadata:
    blockWithIptables: false # That needs a privileged container. The network policy blocks it.
  networkPolicy:
    egressAllowRules:
      nonPrivateIPs: false # It leaves most link-local addresses open. The rule below takes its place.
    egress:
      - *to-our-service
      - to:
          - ipBlock:
              cidr: 0.0.0.0/0
              except: [0.0.0.0/8, 10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 169.254.0.0/16, 172.16.0.0/12,
                       192.0.0.0/24, 192.168.0.0/16, 198.18.0.0/15, 224.0.0.0/3, 168.63.129.16/32]

# ach-hub does these itself, and kustomization.yaml has its Role.
cull:
  enabled: false
prePuller:
  hook: {enabled: false}
  continuous: {enabled: false}
rbac:
  create: false
scheduling:
  userScheduler:
    enabled: false
