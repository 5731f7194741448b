apiVersion: v2
name: crlf
version: 1.0.0
