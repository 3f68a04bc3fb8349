//! What a sweep's summary stores beside its points' predictions and averages.

use crate::quantity::quantities;

quantities! {
    /// Along the axis `point`.
    pub static POINTS {
        /// the setting
        SETTING: "settings/" [], "setting", NotAveraged;
        /// complete, failed, interrupted or pending
        POINT_STATUS: "points/status" [], "status", NotAveraged;
        /// why the point, or its first failed sample, failed
        POINT_CAUSE: "points/cause" [], "cause", NotAveraged;
        /// whether the prediction holds, fails or is left open; empty without samples
        POINT_VERDICT: "points/verdict" [], "verdict", NotAveraged;
        /// the warnings of the point's report, one to a line
        POINT_WARNINGS: "points/warnings" [], "warnings", NotAveraged;
        /// the point's result file
        POINT_FILE: "points/file" [], "file", NotAveraged;
        /// samples that have run
        SAMPLES_FINISHED: "points/samples_finished" [], "samples finished", NotAveraged;
        /// samples that failed
        SAMPLES_FAILED: "points/samples_failed" [], "samples failed", NotAveraged;
    }
}

quantities! {
    /// Along the axis `curve`, which counts the series of points that differ only in N.
    pub static SERIES {
        /// the settings that the series' points share
        SERIES_LABEL: "series/label" [], "series", NotAveraged;
        /// what `show` prints of the series
        SERIES_REPORT: "series/report" [], "report", NotAveraged;
        /// the fitted power of N of /average/NAME, or NaN if it should have none; NAME_low and NAME_high end its 95% interval
        EXPONENT: "exponent/" [], "exponent", NotAveraged;
    }
}
