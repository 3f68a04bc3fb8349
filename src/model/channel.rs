//! The output channels of a generalised linear layer: z = θx, v = √snr·z + √noise·N(0, 1).

/// Sums kept up to date step by step miss an exact zero by rounding, so less than this is zero.
const ZERO: f64 = 1e-11;

/// The sign, with sign(0) = 0.
#[inline(always)]
pub fn sign(x: f64) -> f64 {
    (if x > ZERO { 1.0 } else { 0.0 }) - (if x < -ZERO { 1.0 } else { 0.0 })
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Channel {
    /// y = v. `noise` is the variance Δ.
    Linear { snr: f64, noise: f64 },
    /// y = sign v, entry by entry. Without noise it is the sign channel.
    Probit { snr: f64, noise: f64 },
    /// y = sign Σₖ sign zₖ: one label for the K columns, 0 for a tie. Never a hidden layer.
    Committee,
}

impl Channel {
    /// The number of outputs that a row of `rank` inputs gives.
    pub fn width(self, rank: usize) -> usize {
        if self == Self::Committee { 1 } else { rank }
    }

    /// Whether the output is a function of z.
    pub fn is_noiseless(self) -> bool {
        match self {
            Self::Linear { noise, .. } | Self::Probit { noise, .. } => noise == 0.0,
            Self::Committee => true,
        }
    }

    /// Turns `values`, which holds `width` draws of N(0, 1), into the outputs for the row `z`.
    pub fn emit(self, z: &[f64], values: &mut [f64]) {
        match self {
            Self::Linear { snr, noise } | Self::Probit { snr, noise } => {
                for (value, z) in values.iter_mut().zip(z) {
                    let v = snr.sqrt() * z + noise.sqrt() * *value;
                    *value = if matches!(self, Self::Linear { .. }) { v } else { sign(v) };
                }
            }
            Self::Committee => values[0] = sign(z.iter().copied().map(sign).sum()),
        }
    }
}
