//! Ensembles of coupling matrices J, their spectral laws, and their centred resolvents M
//! (Dudeja, Lu and Sen, arXiv:2204.04281, Lemmas 1 to 4).

mod cost;
mod coupling;
mod definition;
mod entrywise;
mod estimated_law;
mod family;
mod moments;
mod resolvents;
mod spectral_law;
pub mod user;

pub use cost::{Demand, MatrixCost, Products, ResolventMethod};
pub use coupling::{CentredResolvent, Coupling, MissingResolvent};
pub use definition::{Ensemble, EntryLaw, Family, Parameter, Parameters, Patterns, Spectrum};
pub use estimated_law::{LawError, ResolventPoints};
pub use moments::{ResolventMoments, ResolventPoint};
pub use spectral_law::{RTransform, SpectralLaw};
