apiVersion: v1
kind: Secret
metadata: {name: login}
data:
  fixed: {{ "another-horse-battery" | b64enc }}
  made: {{ randAlphaNum 16 | b64enc }}
