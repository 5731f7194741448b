apiVersion: v2
name: photos
description: A photo library that keeps its files on a volume
version: 1.0.0
