image: registry.example.com/shop/cache
memory: 64Mi
port: 6379
