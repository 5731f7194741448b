apiVersion: v2
name: cache
description: A key-value cache without persistence
version: 0.1.0
appVersion: 8.1.3
