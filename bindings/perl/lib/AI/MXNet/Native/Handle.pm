package AI::MXNet::Native::Handle;

# The base of objects that own a handle. A subclass names the function that frees it in `_freer`.

use v5.36;

use AI::MXNet::Error  qw(fail shown);
use AI::MXNet::Native ();

sub handle ($self) { return $self->{handle} }

# The handles of objects that must be of this class.
sub _handles_of ($class, $role, @objects) {
    return [
        map { $_ isa $class ? $_->{handle} : fail("$role is ${\ shown($_)}; expected an $class") }
            @objects
    ];
}

# At global destruction the bindings may have gone already, and the process is about to.
sub DESTROY ($self) {
    return if ${^GLOBAL_PHASE} eq 'DESTRUCT' || !$self->{handle};
    AI::MXNet::Native::native($self->_freer, delete $self->{handle});
    return;
}

# A copy of the object, in a new thread or from Storable, would free the handle a second time.
sub CLONE_SKIP ($) { return 1 }
sub STORABLE_freeze ($self, $) { return fail('Storable cannot copy ' . shown($self)) }

1;
