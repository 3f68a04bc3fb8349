//! Priors, channels, the planted models that they make up, and their instances.

mod averages;
pub mod channel;
mod denoisers;
pub mod design;
mod draw;
mod energy;
pub mod instance;
pub mod noise;
pub mod planted;
pub mod plausibility;
pub mod prior;
mod side;
pub mod tensor;
#[cfg(test)]
pub mod tests;
pub mod tilted;
mod variates;

pub use averages::Quadrature;
pub use channel::{Channel, ChannelParameters, LayerInput, NamedChannel};
pub use denoisers::Denoisers;
pub use draw::gaussian_entries;
pub use energy::Energy;
pub use instance::Instance;
pub use planted::{Layer, Model, Observation, Structure};
pub use prior::{Atoms, NamedPrior, Prior, PriorParameters, Proposal};
pub use side::{SideChannel, SideData};
pub use tensor::{Tensor, TensorShape};
pub use tilted::Derivatives;
pub use variates::Variates;
