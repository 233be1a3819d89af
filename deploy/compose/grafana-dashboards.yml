apiVersion: 1
providers:
  - name: linklet
    type: file
    options:
      path: /etc/linklet/dashboards
