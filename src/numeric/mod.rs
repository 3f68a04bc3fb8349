//! Mathematics that knows no physics and no ranks.

pub mod elementary;
pub mod formula;
pub mod normal;
pub mod quadrature;
pub mod roots;
pub mod statistics;
pub mod threshold;
