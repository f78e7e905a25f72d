package AI::MXNet::Symbol::Inference;

# The shapes and dtypes of a graph, from those of some of its inputs.

use v5.36;

use List::Util qw(any pairs);

use AI::MXNet::Arguments qw(named_arguments);
use AI::MXNet::Error     qw(caution fail);
use AI::MXNet::Native    qw(c_names list_at native);
use AI::MXNet::Types     qw(dtype_code dtype_name is_dtype packed_shapes);

# A hash by name, from values that came that way or in the order of the arguments.
sub _by_input ($self, $function, $is_positional, @args) {
    my @inputs = $self->list_inputs->@*;
    if (!$is_positional) {
        my $named = named_arguments($function, @args);
        my %known = map { $_ => 1 } @inputs;
        for my $name (sort grep { !$known{$_} } keys %$named) {
            fail("$function: there is no input '$name'; the symbol has " . join ', ', @inputs);
        }
        return $named;
    }
    my @names = $self->list_arguments->@*;
    fail(sprintf '%s: got %d values for %d arguments', $function, 0 + @args, 0 + @names)
        if @args > @names;
    return { map { $names[$_] => $args[$_] } keys @args };
}

sub infer_shape_partial ($self, @args) {
    my $is_positional = !defined $args[0] || ref $args[0] eq 'ARRAY';
    my ($names, $sizes, $bounds) =
        packed_shapes($self->_by_input('infer_shape', $is_positional, @args));
    my @results = map { [(undef) x 3] } 1 .. 3;
    native(MXSymbolInferShapePartialEx64 => $self->{handle}, scalar @$names, $names, $bounds,
        $sizes, (map { \(@$_) } @results), \my $is_complete);
    return map { _shapes_at(@$_) } @results;
}

sub _shapes_at ($count, $ranks, $lists) {
    my @ranks = list_at($ranks, 'i', $count);
    return [map { [list_at($_, 'q', shift @ranks)] } list_at($lists, 'Q', $count)];
}

sub infer_type_partial ($self, @args) {
    my $given   = $self->_by_input('infer_type', !defined $args[0] || is_dtype($args[0]), @args);
    my @names   = sort grep { defined $given->{$_} } keys %$given;
    my @results = (undef) x 6;
    native(MXSymbolInferTypePartial => $self->{handle}, scalar @names, c_names(@names),
        [map { dtype_code($_) } @$given{@names}], \(@results), \my $is_complete);
    return map { [map { dtype_name($_) } list_at($_->[1], 'i', $_->[0])] } pairs @results;
}

sub infer_shape ($self, @args) {
    my $is_unknown = sub ($shape) { !@$shape || any { $_ <= 0 } @$shape };
    return $self->_if_complete('shape', $is_unknown, $self->infer_shape_partial(@args));
}

sub infer_type ($self, @args) {
    my $is_unknown = sub ($dtype) { !defined $dtype };
    return $self->_if_complete('dtype', $is_unknown, $self->infer_type_partial(@args));
}

sub _if_complete ($self, $noun, $is_unknown, @lists) {
    my @names   = map { @$_ } $self->list_arguments, $self->list_outputs,
        $self->list_auxiliary_states;
    my @values  = map { @$_ } @lists;
    my @unknown = @names[grep { $is_unknown->($values[$_]) } keys @names] or return @lists;
    splice @unknown, 10, @unknown, 'more' if @unknown > 10;
    caution("cannot infer the $noun of ${\ join ', ', @unknown}");
    return (undef) x 3;
}

1;
