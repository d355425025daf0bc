- id: auditor-scan
  name: auditor scan
  description: Find leaks in training scripts and notebooks, without running them
  entry: auditor scan --only-leaks --
  language: python
  types_or: [python, jupyter]
