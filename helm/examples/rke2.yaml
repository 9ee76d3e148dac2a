# RKE2, with Rancher's monitoring chart. RKE2 runs the apiserver as a static pod, at the default path.
#
# From 1.31, add this to /etc/rancher/rke2/config.yaml and restart rke2-server, one node at a time:
#
#   kube-apiserver-arg:
#     - vmodule=trace=2,flags=1

# Needed only with `selinux: true`, where a container's usual type cannot open files of the host.
containerSecurityContext:
  seLinuxOptions:
    type: spc_t
podMonitor:
  enabled: true
prometheusRule:
  enabled: true
dashboard:
  namespace: cattle-dashboards
