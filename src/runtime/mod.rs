//! The code that runs inside the user's tests: the probes, the switch and the values.
//!
//! This folder is embedded as text and compiled as a crate of its own, with this file as its root,
//! so it may use nothing but `std`. Outside `explain` it allocates only what a value itself needs, since tests count
//! allocations. The tool shares `protocol` and `flags` with it, and compiles the rest only for lints.

pub mod protocol;

#[cfg(not(discover_runtime))]
pub mod flags;

#[cfg(any(test, discover_runtime))]
#[cfg_attr(test, allow(dead_code, unused_imports, unused_macros))]
#[path = "."]
mod guest {
    mod at_hand;
    mod battery;
    mod board;
    mod builder;
    #[cfg(windows)]
    mod connections;
    mod expansion;
    mod makers;
    mod opaque;
    mod pick;
    mod probe;
    mod program;
    #[cfg(windows)]
    mod server_rules;
    mod values;
    mod watch;
    #[cfg(windows)]
    mod winsock;

    use super::protocol;

    pub use at_hand::{called, called_ok, element};
    pub use battery::battery;
    pub use builder::{Builder, Made, Make, Maker};
    pub use expansion::{Expansion, FoundSlot};
    pub use makers::*;
    pub use opaque::*;
    pub use pick::*;
    pub use probe::{Flag, empty_body, enter, replace};
    pub use program::{program, reaches_outside};
    pub use std::fmt::{Formatter, Result as Shown};
    pub use values::Values;
    pub use watch::{
        Fields, Unseen, displayed, frame, hidden, hold, is_showing, is_trying, partial_text,
        show_fields, statement,
    };
}

#[cfg(discover_runtime)]
pub use guest::*;

/// Notes that a site was compiled: rustc lists each variable that it was asked for in the dep-info
/// file, and never expands code that `cfg` has removed.
#[cfg(discover_runtime)]
#[macro_export]
macro_rules! compiled {
    ($slot:literal) => {
        ::core::option_env!(::core::concat!("CARGO_DISCOVER_SITE_", $slot))
    };
}

/// Counts a hit, and says whether this site is switched on. A quiet site costs one load and one branch.
#[cfg(discover_runtime)]
#[macro_export]
macro_rules! enter {
    ($slot:literal) => {{
        static __IS_QUIET: $crate::Flag = $crate::Flag { plain: false };
        let _ = $crate::compiled!($slot);
        // SAFETY: both fields are one byte that is 0 or 1, and a stale `false` only leads to the atomic one.
        unsafe { !__IS_QUIET.plain && $crate::enter($slot, &__IS_QUIET, ::core::env!("CARGO_DISCOVER_BOARDS")) }
    }};
}

/// As `compiled!`, for one expansion of a template.
#[cfg(discover_runtime)]
#[macro_export]
macro_rules! expanded {
    ($template:literal, $($label:tt)*) => {
        ::core::option_env!(::core::concat!(
            "CARGO_DISCOVER_EXPANSION_", $template, "|", ::core::line!(), "|", ::core::file!(), "|",
            ::core::module_path!(), "|", ::core::stringify!($($label)*)
        ))
    };
}

/// Describes the expansion of a template that it stands in.
#[cfg(discover_runtime)]
#[macro_export]
macro_rules! this_expansion {
    ($table:literal, $($label:tt)*) => {
        $crate::Expansion {
            table: $table,
            line: ::core::line!(),
            file: ::core::file!(),
            module: ::core::module_path!(),
            label: ::core::stringify!($($label)*),
            boards: ::core::option_env!("CARGO_DISCOVER_BOARDS"),
        }
    };
}

/// The slot of the expansion that it stands in.
#[cfg(discover_runtime)]
#[macro_export]
macro_rules! expansion_slot {
    ($table:literal, $($label:tt)*) => {{
        static __SLOT: $crate::FoundSlot = $crate::FoundSlot::none_yet();
        struct __Here;
        $crate::this_expansion!($table, $($label)*).slot(&__SLOT, ::core::any::type_name::<__Here>())
    }};
}

/// As `enter!`, in a template. Each expansion gets statics of its own.
#[cfg(discover_runtime)]
#[macro_export]
macro_rules! enter_expansion {
    ($template:literal, $table:literal, $($label:tt)*) => {{
        static __IS_QUIET: $crate::Flag = $crate::Flag { plain: false };
        static __SLOT: $crate::FoundSlot = $crate::FoundSlot::none_yet();
        static __THIS: $crate::Expansion = $crate::this_expansion!($table, $($label)*);
        struct __Here;
        let _ = $crate::expanded!($template, $($label)*);
        // SAFETY: as in `enter!`.
        unsafe { !__IS_QUIET.plain && __THIS.enter(&__SLOT, &__IS_QUIET, ::core::any::type_name::<__Here>()) }
    }};
}
