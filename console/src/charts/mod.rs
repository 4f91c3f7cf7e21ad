//! Charts for plotly.js. It reads labels as markup, so no label may hold a user's text.

mod drift;
mod layout;
mod losses;
mod sankey;
mod trend;

pub use drift::{cumulative, fit};
pub use losses::losses;
pub use sankey::sankey;
pub use trend::{Marks, sparkline, trend};
