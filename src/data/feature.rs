//! Formats that a Cargo feature turns on.

/// The expression if the Cargo feature is on; otherwise, returns an error that names the feature.
macro_rules! with_feature {
    ($feature:literal, $then:expr) => {{
        #[cfg(not(feature = $feature))]
        return Err($crate::data::DataError::Feature($feature));
        #[cfg(feature = $feature)]
        $then
    }};
}
