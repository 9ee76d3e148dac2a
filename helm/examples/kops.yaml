# kOps. Its apiserver runs at -v=2 unless told otherwise, so it needs no flag. It writes both
# /var/log/kube-apiserver.log and the pod's log; the default path reads the second.

# Instance groups with the role APIServer run one too, and have neither of the usual labels.
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        - matchExpressions:
            - {key: node-role.kubernetes.io/master, operator: Exists}
        - matchExpressions:
            - {key: node-role.kubernetes.io/api-server, operator: Exists}
