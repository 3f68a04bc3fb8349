//! Vector approximate message passing (VAMP) for K = 1, after Rangan, Schniter and Fletcher (arXiv:1610.03082). For a
//! spiked matrix it is the orthogonal AMP (OAMP) of Dudeja, Liu and Ma (arXiv:2405.18081).
//!
//! The prior sends the matrix a guess r of the signal, with the error variance τ. The *matrix step* answers with a vector e
//! and two numbers, h and f = 1 − τh. Then
//!
//! ```text
//! Γ = h/f,   B = (h·r + e)/f                  B is distributed as ΓX + √Γ·noise
//! m = η(Γ + λ, B + √λ·Y),   v = the mean over the sites of the tilted variance
//! r ← (m − v·B)/(1 − Γv),   τ ← v/(1 − Γv)
//! ```
//!
//! [`iteration`] is this step, and [`run`] repeats it under [`damping`] and [`learning`]. The matrix steps are [`regression`],
//! [`rowwise`] and [`spike`]. [`estimate`] and [`spread`] have what follows from the last iterate, and [`evolution`] predicts it all.

mod damping;
pub mod estimate;
pub mod evolution;
mod iteration;
pub mod learning;
pub mod own_spike;
pub mod regression;
pub mod rowwise;
mod run;
mod site_data;
pub mod spike;
pub mod spread;

pub use run::VampRun;
pub use site_data::SiteData;
