- id: gpuwhy-plan
  name: gpuwhy plan
  description: Says whether the GPU packages that the project asks for will start
  entry: gpuwhy plan
  args: [requirements.txt]
  language: system
  files: (requirements|constraints).*\.(txt|in)$|environment.*\.ya?ml$|(pyproject|pylock.*)\.toml$|(uv|poetry)\.lock$
  pass_filenames: false

# The same where gpuwhy is not on PATH. pre-commit builds it once, which needs a C++ compiler.
- id: gpuwhy-plan-from-source
  name: gpuwhy plan
  description: Says whether the GPU packages that the project asks for will start
  entry: gpuwhy plan
  args: [requirements.txt]
  language: python
  files: (requirements|constraints).*\.(txt|in)$|environment.*\.ya?ml$|(pyproject|pylock.*)\.toml$|(uv|poetry)\.lock$
  pass_filenames: false
