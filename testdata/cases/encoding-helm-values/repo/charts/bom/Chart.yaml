apiVersion: v2
name: bom
version: 1.0.0
