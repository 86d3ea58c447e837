apiVersion: v2
name: hello
description: A web server, as small as a chart can usefully be
version: 0.1.0
appVersion: "1.0.0"
