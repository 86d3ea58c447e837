console:
  enabled: true
tls:
  enabled: true
tokens:
  enabled: true
