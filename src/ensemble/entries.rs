//! The laws of independent matrix entries.

use crate::random::Stream;
use crate::setting::choices;

choices! {
    /// A sign-symmetric law of variance 1.
    pub enum EntryLaw {
        Gaussian = "gaussian",
        Rademacher = "rademacher",
        Uniform = "uniform",
        Laplace = "laplace",
    }
}

impl EntryLaw {
    /// Fills `out` from the start of a stream.
    pub fn draw(self, stream: Stream, out: &mut [f64]) {
        match self {
            Self::Gaussian => stream.normals(0, out),
            Self::Rademacher => stream.signs(0, out),
            Self::Laplace => stream.laplace(0, out),
            Self::Uniform => {
                stream.uniforms(0, out);
                out.iter_mut().for_each(|u| *u = (*u - 0.5) * 12f64.sqrt());
            }
        }
    }
}
