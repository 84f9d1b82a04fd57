//! A call simplifier that tracks a runtime's hidden state, with an OpenMP plugin.

pub mod model;
