apiVersion: v2
name: utf16le
version: 1.0.0
