package AI::MXNet::DataDesc;

# An input's name, shape, dtype and layout.

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED options);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::Types     qw(dtype_code shape_of shape_text);

use overload
    '""' => sub ($self, @) {
        "DataDesc[$self->{name},${\ shape_text($self->{shape})},$self->{dtype},$self->{layout}]";
    },
    fallback => 1;

sub new ($class, @args) {
    my %self =
        options(\@args, name => REQUIRED, shape => REQUIRED, dtype => 'float32', layout => 'NCHW');
    dtype_code($self{dtype});
    return bless { %self, shape => shape_of($self{shape}) }, $class;
}

# From a list of descriptions, or of pairs of a name and a shape.
sub list_of ($class, $role, $given) {
    return () if !defined $given;
    fail("$role is ${\ shown($given)}; expected a list") if ref $given ne 'ARRAY';
    return map {
              $_ isa AI::MXNet::DataDesc ? $_
            : ref eq 'ARRAY' && @$_ == 2     ? $class->new(name => $_->[0], shape => $_->[1])
            : fail("$role holds ${\ shown($_)}; expected a DataDesc or [name, shape]")
    } @$given;
}

sub with_shape ($self, $shape) { return bless { %$self, shape => [@$shape] }, ref $self }

sub name ($self)   { return $self->{name} }
sub shape ($self)  { return [$self->{shape}->@*] }
sub dtype ($self)  { return $self->{dtype} }
sub layout ($self) { return $self->{layout} }

# It is -1 for an input that has none.
sub batch_axis ($self) { return index $self->{layout}, 'N' }

1;
