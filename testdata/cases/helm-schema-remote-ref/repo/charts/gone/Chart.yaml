apiVersion: v2
name: gone
version: 1.0.0
