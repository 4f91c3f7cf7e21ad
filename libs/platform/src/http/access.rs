//! A handler states who may call it by taking one of these as its first argument.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use contracts::{Caller, DeviceId, Member, Role};

use super::Problem;

macro_rules! access {
    ($(#[$about:meta])* $name:ident $(($held:ty))?, $admitted:pat $(if $guard:expr)? => $value:expr, $needs:literal) => {
        $(#[$about])*
        pub struct $name $((pub $held))?;

        impl<S: Sync> FromRequestParts<S> for $name {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
                match parts.extensions.get::<Caller>().copied() {
                    Some($admitted) $(if $guard)? => Ok($value),
                    Some(_) => Err(Problem::forbidden(concat!("this needs ", $needs))),
                    None => Err(Problem::unauthorized("the request did not come through the gateway")),
                }
            }
        }
    };
}

access!(Viewer(Member), Caller::Member(member) => Self(member), "an API token");
access!(
    Engineer(Member),
    Caller::Member(member) if member.role >= Role::Engineer => Self(member),
    "a token with the role engineer or admin"
);
access!(Admin(Member), Caller::Member(member) if member.role == Role::Admin => Self(member), "a token with the role admin");
access!(InstanceAdmin, Caller::Member(member) if member.instance_admin => Self, "the instance administrator's token");
access!(Sensor(DeviceId), Caller::Device { device, .. } => Self(device), "a device's token");
access!(
    /// A member or a device.
    AnyCaller(Caller),
    caller if !matches!(caller, Caller::Service) => Self(caller),
    "a token"
);
access!(
    /// Another service.
    Internal,
    Caller::Service => Self,
    "a service's signature"
);
