"""What a policy may demand beyond a sound claim. These checks run only where it does."""
