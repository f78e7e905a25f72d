package AI::MXNet::Symbol::Binding;

# Turning the arguments of bind and simple_bind into an executor.

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED arguments as_list hash_of options);
use AI::MXNet::Context;
use AI::MXNet::Error qw(caution fail shown);
use AI::MXNet::Executor;
use AI::MXNet::Native         qw(c_names c_string native_result);
use AI::MXNet::NDArray::Calls qw(array_handles);
use AI::MXNet::Types          qw(dtype_code grad_req_code packed_shapes stype_code);

# A value for each name, from a hash or a list. A hash may hold more, as a checkpoint's does.
sub _in_order ($role, $given, $names) {
    return [@$given{@$names}] if ref $given eq 'HASH';
    fail("$role is ${\ shown($given)}; expected a hash or a list") if ref $given ne 'ARRAY';
    fail(sprintf '%s has %d items; expected %d (%s)', $role, 0 + @$given, 0 + @$names,
        join ', ', @$names) if @$given != @$names;
    return [@$given];
}

sub _checked_handles ($role, $arrays, $names, $is_optional = 0) {
    my @missing = @$names[grep { !defined $arrays->[$_] } keys @$names];
    fail("$role lacks " . join ', ', @missing) if @missing && !$is_optional;
    return [
        map { defined $arrays->[$_] ? array_handles($names->[$_], $arrays->[$_])->@* : undef }
            keys @$names
    ];
}

sub _grad_reqs ($given, $names) {
    my @reqs = ref $given ? _in_order('grad_req', $given, $names)->@* : ($given) x @$names;
    grad_req_code($_ //= 'null') for @reqs;
    return @reqs;
}

# The C arguments for a default context, and for that of each group.
sub _placement ($ctx, $group2ctx) {
    my @groups = sort keys hash_of('group2ctx', $group2ctx)->%*;
    my @codes  = map { [AI::MXNet::Context->_of($group2ctx->{$_})->_codes] } @groups;
    return [
        AI::MXNet::Context->_of($ctx)->_codes, scalar @groups, c_names(@groups),
        [map { $_->[0] } @codes], [map { $_->[1] } @codes],
    ];
}

sub _named_codes ($role, $given, $code_of) {
    my @names = sort keys hash_of($role, $given)->%*;
    return scalar @names, c_names(@names), [map { $code_of->($_) } @$given{@names}];
}

# Programs share one hash between symbols, as with a label that only some have, so this only warns.
sub _note_strangers ($self, $given, @roles) {
    my %is_input = map { $_ => 1 } $self->list_inputs->@*;
    for my $role (grep { ref $given->{$_} eq 'HASH' } @roles) {
        caution("$role has '$_', which the symbol lacks, so that has no effect")
            for sort grep { !$is_input{$_} } keys $given->{$role}->%*;
    }
    return;
}

sub bind ($self, @args) {
    my %given = options(\@args,
        ctx      => undef,   args       => REQUIRED, args_grad => {},
        grad_req => 'write', aux_states => {},       group2ctx => {},
    );
    $self->_note_strangers(\%given, qw(args_grad grad_req));
    my ($names, $aux_names) = ($self->list_arguments, $self->list_auxiliary_states);
    my $arrays    = _in_order('args',       $given{args},             $names);
    my $grads     = _in_order('args_grad',  $given{args_grad}  // {}, $names);
    my $states    = _in_order('aux_states', $given{aux_states} // {}, $aux_names);
    my @reqs      = _grad_reqs($given{grad_req}, $names);
    my $placement = _placement(@given{qw(ctx group2ctx)});
    my $handle    = native_result(
        MXExecutorBindEX => $self->{handle}, @$placement,
        scalar @$names, _checked_handles('args', $arrays, $names),
        _checked_handles('args_grad', $grads, $names, 1),
        [map { defined $grads->[$_] ? grad_req_code($reqs[$_]) : 0 } keys @reqs],
        scalar @$aux_names, _checked_handles('aux_states', $states, $aux_names), undef,
    );
    return AI::MXNet::Executor->_new($handle, $self, $placement, $arrays, $grads, $states);
}

sub simple_bind ($self, @args) {
    my %given = options(\@args,
        ctx        => undef, shapes    => {}, grad_req    => 'write', type_dict        => {},
        stype_dict => {},    group2ctx => {}, shared_exec => undef,   shared_arg_names => [],
    );
    $self->_note_strangers(\%given, qw(shapes grad_req type_dict stype_dict));
    my $names  = $self->list_arguments;
    my @shapes = packed_shapes(hash_of('shapes', $given{shapes}));
    my @shared = map { c_string('a shared name', $_) } as_list($given{shared_arg_names});
    my ($lender) = AI::MXNet::Executor->_handles_of('shared_exec', $given{shared_exec} // ())->@*;
    my $placement = _placement(@given{qw(ctx group2ctx)});
    my @request   = (
        MXExecutorSimpleBindEx64 => $self->{handle}, @$placement,
        scalar @$names, $names, [_grad_reqs($given{grad_req}, $names)],
        scalar $shapes[0]->@*, @shapes,
        _named_codes('type_dict',  $given{type_dict},  \&dtype_code),
        _named_codes('stype_dict', $given{stype_dict}, \&stype_code),
        scalar @shared, \@shared,
        \(my $no_buffer = -1), undef, undef, \my ($buffer_names, $buffer_arrays),
    );
    return AI::MXNet::Executor->_allocated($self, $placement, $lender, @request);
}

sub eval ($self, @args) {
    my ($ctx, $arrays) = arguments(\@args, ctx => undef, args => {});
    my $states = ref $arrays eq 'HASH' ? $arrays : {};
    return $self->bind(ctx => $ctx, args => $arrays, aux_states => $states)->forward;
}

1;
