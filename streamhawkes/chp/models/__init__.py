"""The batch models: `CHP`, `HP`, `MHP` and `Poisson`."""
