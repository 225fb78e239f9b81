//! The names that identify things from one run to the next. Each is a type, so that none can pass for another.

use serde::{Deserialize, Serialize};

macro_rules! keys {
    ($($(#[$doc:meta])* $key:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $key(String);

        impl From<String> for $key {
            fn from(text: String) -> Self {
                $key(text)
            }
        }

        impl From<&str> for $key {
            fn from(text: &str) -> Self {
                $key(text.to_owned())
            }
        }

        impl std::ops::Deref for $key {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $key {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

keys! {
    /// A function's file and name. The JSON report calls it `id`.
    FunctionKey;
    /// A test's package, target and name.
    TestKey;
    /// `unit`, `integration`, `doc`, or one of the user's own.
    TestType;
}

impl TestKey {
    pub fn new(package: &str, target: &str, name: &str) -> TestKey {
        TestKey(format!("{package} {target} {name}"))
    }
}
