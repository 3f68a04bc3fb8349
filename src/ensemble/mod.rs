//! Ensembles of coupling matrices J, their spectral laws, their centred resolvents M
//! (Dudeja, Lu and Sen, arXiv:2204.04281, Lemmas 1 to 4), and the deterministic equivalents of their resolvents.

mod classes;
mod cost;
mod coupling;
mod definition;
mod entrywise;
pub mod equivalent;
mod estimated_law;
mod family;
mod fast_resolvent;
mod moments;
mod own_law;
mod resolvents;
mod spectral_law;
mod spike;
pub mod structure;
pub mod user;

pub use classes::Classes;
pub use cost::{Demand, MatrixCost, Products, ResolventMethod};
pub use coupling::{CentredResolvent, Coupling, MissingResolvent};
pub use definition::{Ensemble, EntryLaw, Family, Parameter, Parameters, Patterns, Spectrum};
pub use equivalent::{EntryMoments, Equivalent, OwnMoments};
pub use estimated_law::{EstimatedLaw, LawError, ResolventPoints};
pub use fast_resolvent::FastResolvent;
pub use moments::{ResolventMoments, ResolventPoint};
pub use own_law::{EnsembleAndLaw, LawCost};
pub use spectral_law::{RTransform, SpectralLaw};
pub use spike::{Outlier, Spike, SpikeDirection, Spiked};
