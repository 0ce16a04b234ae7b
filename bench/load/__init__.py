"""The real `worktop run` under load, between the emulators. The model is scripted."""
