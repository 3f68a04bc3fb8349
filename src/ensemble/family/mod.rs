//! The ensembles that `--ensemble` names. A new one takes a file here and a line below.

use super::Family;
use crate::setting::{Choice, choice_as_setting};

/// Declares each module, and lists its constants in [`FAMILIES`].
macro_rules! families {
    ($($module:ident: $($family:ident),+;)+) => {
        $(mod $module;)+

        const FAMILIES: &[Family] = &[$($($module::$family),+),+];
    };
}

families! {
    wigner: SK;
    covariance: HOPFIELD;
    involution: SINE, COSINE, WALSH;
    rotated: HADAMARD, HAAR;
}

impl Choice for Family {
    const ALL: &'static [Self] = FAMILIES;

    fn name(self) -> &'static str {
        self.name
    }

    fn help(self) -> &'static str {
        self.help
    }

    fn aliases(self) -> &'static [&'static str] {
        self.aliases
    }
}

choice_as_setting!(Family);
