//! Mathematics that knows no physics and no ranks.

pub mod cubature;
pub mod fit;
pub mod formula;
pub mod jackknife;
pub mod jacobi;
pub mod normal;
pub mod orthant;
pub mod panels;
pub mod quadrature;
pub mod roots;
pub mod small;
pub mod statistics;
pub mod student;
pub mod threshold;
