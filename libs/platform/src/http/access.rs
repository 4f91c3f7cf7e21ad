//! Extractors for access control. A handler takes one as its first argument, to say who may call it.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use contracts::{Caller, DeviceId, Member, Role, Session};
use errors::Problem;

macro_rules! access {
    ($(#[$about:meta])* $name:ident $(($held:ty))?, $admitted:pat $(if $guard:expr)? => $value:expr, $needs:literal) => {
        $(#[$about])*
        pub struct $name $((pub $held))?;

        impl<S: Sync> FromRequestParts<S> for $name {
            type Rejection = Problem;

            async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
                match parts.extensions.get::<Caller>().copied() {
                    Some($admitted) $(if $guard)? => Ok($value),
                    Some(Caller::Unattached(_)) => Err(Problem::forbidden("you are not in that workspace, or it is suspended")),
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
access!(InstanceAdmin(Member), Caller::Member(member) if member.instance_admin => Self(member), "the instance administrator's token");
access!(DeviceCaller(DeviceId), Caller::Device { device, .. } => Self(device), "a device's token");
access!(
    /// A member or a device.
    AnyCaller(Caller),
    caller if matches!(caller, Caller::Member(_) | Caller::Device { .. }) => Self(caller),
    "a token"
);
access!(
    /// A user with a session. A token will not do, since it may have been handed to a program.
    SignedIn(Session),
    caller if caller.session().is_some() => Self(caller.session().expect("checked by the guard")),
    "a signed-in user"
);
access!(
    /// A member, or a user who is in no open workspace.
    MemberOrUser(Caller),
    caller if matches!(caller, Caller::Member(_) | Caller::Unattached(_)) => Self(caller),
    "an API token or a signed-in user"
);
access!(
    /// Another service.
    Internal,
    Caller::Service => Self,
    "a service's signature"
);
