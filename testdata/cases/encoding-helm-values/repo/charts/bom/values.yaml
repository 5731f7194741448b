word: café
text: |
  one
  two
