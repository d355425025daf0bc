"""The steps of the GitHub Action. action.yml runs them, and passes every input in the environment."""
