"""FlyDSL as a front end."""
