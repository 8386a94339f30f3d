"""The options that commands share. A command takes a whole group by annotating one parameter with its class."""
