# The chart's policies keep learners' servers apart. The hub adds one for each seat that has a
# streamer, so that its own pods reach one another.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ach-streamers
spec:
  podSelector:
    matchExpressions: [{key: ach-hub.streamer, operator: Exists}]
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {matchLabels: {component: hub}}}]
    - from: [{podSelector: {matchLabels: {component: ach-relay}}}]
      ports: [{protocol: UDP}]
  egress:
    - to: [{podSelector: {matchLabels: {component: ach-relay}}}]
      ports: [{protocol: UDP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ach-relay
spec:
  podSelector:
    matchLabels: {component: ach-relay}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: turn}]
    - from: [{podSelector: {matchExpressions: [{key: ach-hub.streamer, operator: Exists}]}}]
      ports: [{protocol: UDP}]
  egress:
    - to: [{podSelector: {matchExpressions: [{key: ach-hub.streamer, operator: Exists}]}}]
      ports: [{protocol: UDP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ach-collectors
spec:
  podSelector:
    matchExpressions: [{key: ach-hub.collector, operator: Exists}]
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {matchLabels: {component: hub}}}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ach-pulls
spec:
  podSelector:
    matchExpressions: [{key: ach-hub.pull, operator: Exists}]
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ach-placeholders
spec:
  podSelector:
    matchExpressions: [{key: ach-hub.placeholder, operator: Exists}]
  policyTypes: [Ingress, Egress]
