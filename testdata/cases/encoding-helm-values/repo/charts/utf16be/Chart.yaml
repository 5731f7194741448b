apiVersion: v2
name: utf16be
version: 1.0.0
