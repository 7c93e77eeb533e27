//! The one error type, and how long computations are cancelled.

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// A bad argument or file. The message names the cause and what is allowed.
    #[error("{0}")]
    Invalid(String),
    /// An [`Interrupt`] fired. Nothing is lost: the same call can be made again.
    #[error("interrupted")]
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;

/// Polled during long computations, on the calling thread only; `true` cancels.
pub type Interrupt<'a> = &'a dyn Fn() -> bool;

/// Ends the work if the interrupt has fired.
#[inline]
pub fn poll(interrupt: Interrupt) -> Result<()> {
    if interrupt() { Err(Error::Interrupted) } else { Ok(()) }
}

/// An interrupt that never fires.
pub const NEVER: Interrupt<'static> = &|| false;

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::Invalid(format!($($message)+)));
        }
    };
}
