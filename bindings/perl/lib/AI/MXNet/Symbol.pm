package AI::MXNet::Symbol;

use v5.36;
use experimental qw(for_list);

use AI::MXNet::Arguments  qw(REQUIRED integer_of named_arguments options);
use AI::MXNet::Error      qw(fail);
use AI::MXNet::Native
    qw(c_bytes c_names c_string native native_result native_strings strings_at);
use AI::MXNet::Parameters qw(value_text);
use AI::MXNet::Random::Draws;
use AI::MXNet::Symbol::Calls;
use AI::MXNet::Types qw(dtype_code shape_of stype_code);

use parent qw(
    AI::MXNet::Symbol::Binding AI::MXNet::Symbol::Inference
    AI::MXNet::Arithmetic AI::MXNet::Native::Handle
);
use parent -norequire, 'AI::MXNet::Symbol::Operators';

use overload AI::MXNet::Arithmetic::overloads(),
    neg   => sub ($self, @) { $self * -1 },
    bool  => sub (@) { 1 },
    '""'  => sub ($self, @) { sprintf '<%s %s>', ref $self, $self->name // 'group' },
    '@{}' => sub ($self, @) { [map { $self->at($_) } 0 .. $self->len - 1] },
    '&{}' => sub ($self, @) { sub (@args) { $self->call(@args) } },
    fallback => 1;

sub _freer ($) { return 'MXSymbolFree' }

sub _made_by ($, @call) { return bless { handle => native_result(@call) }, __PACKAGE__ }

sub contrib ($) { return 'AI::MXNet::Symbol::Operators::Contrib' }
sub image ($)   { return 'AI::MXNet::Symbol::Operators::Image' }
sub linalg ($)  { return 'AI::MXNet::Symbol::Operators::Linalg' }
sub random ($)  { return 'AI::MXNet::Symbol::Random' }
sub sparse ($)  { return 'AI::MXNet::Symbol::Operators::Sparse' }

sub help ($, $operator) { return AI::MXNet::Operator->get($operator)->help }

sub var ($class, @args) {
    my %given = options(\@args,
        name    => REQUIRED, attr  => undef, shape => undef, lr_mult => undef,
        wd_mult => undef,    dtype => '',    init  => '',    stype   => '',
    );
    my $init  = $given{init};
    my %hints = (
        shape        => defined $given{shape} ? shape_of($given{shape}) : undef,
        dtype        => $given{dtype} ? dtype_code($given{dtype}) : undef,
        storage_type => $given{stype} ? stype_code($given{stype}) : undef,
        init         => ref $init ? $init->dumps : $init || undef,
        %given{qw(lr_mult wd_mult)},
    );
    my $self = $class->_made_by(MXSymbolCreateVariable => c_string('name', $given{name}));
    $self->_set_attr(AI::MXNet::Symbol::AttrScope->current->get($given{attr}));
    $self->_set_attr(map { defined $hints{$_} ? ("__${_}__" => $hints{$_}) : () } keys %hints);
    return $self;
}

sub Variable ($class, @args) { return $class->var(@args) }

sub Group ($class, @symbols) {
    my $handles = __PACKAGE__->_handles_of('a part of the group',
        map { ref eq 'ARRAY' ? @$_ : $_ } @symbols);
    fail('Group needs at least one symbol') if !@$handles;
    return $class->_made_by(MXSymbolCreateGroup => scalar @$handles, $handles);
}

my @PLACE = (dtype => 'float32', ctx => undef, name => '', attr => undef, __layout__ => undef);

sub zeros ($class, @args) { return $class->_zeros({ options(\@args, shape => REQUIRED, @PLACE) }) }
sub ones ($class, @args)  { return $class->_ones({ options(\@args, shape => REQUIRED, @PLACE) }) }

sub full ($class, @args) {
    my %given = options(\@args, shape => REQUIRED, val => REQUIRED, @PLACE);
    $given{value} = delete $given{val};
    return $class->_full(\%given);
}

sub astype ($self, @args) { return $self->cast(@args) }

sub reshape ($self, @args) {
    my @sizes;
    push @sizes, shift @args while ref $self && !ref $args[0] && ($args[0] // '') =~ /\A-?\d+\z/;
    return $self->SUPER::reshape(@sizes ? \@sizes : (), @args);
}

sub _combine ($self, $operators, $other, $is_swapped) {
    if ($other isa AI::MXNet::Symbol) {
        my $operator = $operators->{symbols};
        return __PACKAGE__->$operator($is_swapped ? ($other, $self) : ($self, $other));
    }
    my $operator = $operators->{ $is_swapped ? 'left' : 'right' };
    return $self->$operator(scalar => $other // 'undef');
}

sub call ($self, @args) {
    my $named = named_arguments('call', @args);
    my $name  = $named->{name} isa AI::MXNet::Symbol ? undef : delete $named->{name};
    my @keys  = sort keys %$named;
    my $copy  = $self->_made_by(MXSymbolCopy => $self->{handle});
    native(MXSymbolCompose => $copy->{handle}, defined $name ? c_string('name', $name) : undef,
        scalar @keys, c_names(@keys),
        [map { __PACKAGE__->_handles_of($_, $named->{$_})->@* } @keys]);
    return $copy;
}

sub len ($self) { return native_result(MXSymbolGetNumOutputs => $self->{handle}) }

sub at ($self, $key) {
    my $count = $self->len;
    if (defined $key && !ref $key && $key !~ /\A-?[0-9]+\z/) {
        my $names   = $self->list_outputs;
        my @matches = grep { $names->[$_] eq $key } keys @$names;
        fail((@matches || 'no') . " outputs are named '$key'") if @matches != 1;
        $key = $matches[0];
    }
    my $index = integer_of('the index', $key);
    fail("there is no output $index; the symbol has $count")
        if $index < -$count || $index >= $count;
    return $self->_made_by(MXSymbolGetOutput => $self->{handle}, $index % $count);
}

sub slice ($self, @args) {
    return ref $self && @args == 1 && !ref $args[0] ? $self->at(@args) : $self->SUPER::slice(@args);
}

sub get_internals ($self) { return $self->_made_by(MXSymbolGetInternals => $self->{handle}) }

sub get_children ($self) {
    my $children = $self->_made_by(MXSymbolGetChildren => $self->{handle});
    return $children->len ? $children : undef;
}

sub _names ($self, $function, @args) { return [native_strings($function, $self->{handle}, @args)] }

sub list_inputs ($self)           { return $self->_names(NNSymbolListInputNames => 0) }
sub list_arguments ($self)        { return $self->_names('MXSymbolListArguments') }
sub list_auxiliary_states ($self) { return $self->_names('MXSymbolListAuxiliaryStates') }
sub list_outputs ($self)          { return $self->_names('MXSymbolListOutputs') }

sub _text ($self, $function, @args) {
    native($function, $self->{handle}, @args, \my ($text, $is_found));
    utf8::decode($text) if $is_found;
    return $is_found ? $text : undef;
}

sub name ($self)       { return $self->_text('MXSymbolGetName') }
sub attr ($self, $key) { return $self->_text(MXSymbolGetAttr => c_string('the key', $key)) }

sub _pairs ($self, $function) {
    native($function, $self->{handle}, \my ($count, $list));
    return strings_at($list, 2 * $count);
}

sub list_attr ($self) { return { $self->_pairs('MXSymbolListAttrShallow') } }

sub attr_dict ($self) {
    my %attrs;
    for my ($path, $value) ($self->_pairs('MXSymbolListAttr')) {
        my ($node, $key) = $path =~ /\A(.*)\$(.*)\z/s;
        $attrs{$node}{$key} = $value;
    }
    return \%attrs;
}

sub _set_attr ($self, @attrs) {
    my $attrs = named_arguments('_set_attr', @attrs);
    for my $key (sort keys %$attrs) {
        native(MXSymbolSetAttr => $self->{handle}, c_string('the key', $key),
            c_string($key, value_text("the attribute $key", $attrs->{$key})));
    }
    return;
}

sub tojson ($self)    { return native_result(MXSymbolSaveToJSON => $self->{handle}) }
sub debug_str ($self) { return native_result(MXSymbolPrint => $self->{handle}) }

sub save ($self, $path) {
    return native(MXSymbolSaveToFile => $self->{handle}, c_bytes('the file name', $path));
}

sub load ($class, $path) {
    return $class->_made_by(MXSymbolCreateFromFile => c_bytes('the file name', $path));
}

sub load_json ($class, $json) {
    return $class->_made_by(MXSymbolCreateFromJSON => c_bytes('the JSON', $json));
}

sub STORABLE_freeze ($self, $) { return $self->tojson }

sub STORABLE_thaw ($self, $, $json) {
    $self->{handle} = native_result(MXSymbolCreateFromJSON => $json);
    return;
}

1;

__END__

=head1 NAME

AI::MXNet::Symbol - graphs of operators, which run once they are bound to arrays

=head1 SYNOPSIS

    my $data = mx->sym->Variable('data');
    my $net  = mx->sym->FullyConnected(data => $data, num_hidden => 10, name => 'fc')->relu;

    my ($arguments, $outputs) = $net->infer_shape(data => [32, 100]);
    my $executor = $net->simple_bind(ctx => mx->cpu, shapes => { data => [32, 100] });

=head1 OPERATORS

C<< mx->sym >> is this class. It has the operators of L<AI::MXNet::NDArray/OPERATORS>, with the same
arguments. They also take C<name>, and a hash of attributes as C<attr>. An input that is left out
becomes a new variable, such as C<fc_weight>.

Perl's operators work as on arrays, except that two symbols must have the same shape: to broadcast,
call C<broadcast_add> and its kin. C<@$symbol> has the outputs.

=head2 contrib, image, linalg, random, sparse, help

=head2 zeros, ones, full, arange, linspace, eye, astype, reshape

As for arrays. A size of 0 is inferred from the rest of the graph.

=head1 CLASS METHODS

=head2 Variable, var

    mx->sym->var($name, shape => [2, 3], dtype => 'float32', stype => 'default',
        lr_mult => 1, wd_mult => 1, init => $initializer, attr => {})

A named input of a graph. All but the name are optional.

=head2 Group

One symbol with the outputs of a list of them.

=head2 load, load_json

Read a graph from a file, or from its JSON.

=head1 METHODS

=head2 list_arguments, list_auxiliary_states, list_inputs, list_outputs

The names of the variables that operators only read; of those that they update, such as BatchNorm's
running mean; of both; and of the outputs.

=head2 len, at, slice

The number of outputs, and one of them by position or by name. With anything but one index, C<slice>
is the operator of that name.

=head2 get_internals, get_children

A group of every value in the graph, and one of this operator's inputs, or undef if it has none.

=head2 call

    my $stacked = $top->call(data => $bottom);

A copy in which the named variables give way to other symbols. The symbol also acts as a code
reference for this.

=head2 name, attr, list_attr, attr_dict

The node's name, which a group lacks; one of its attributes; a hash of them; and such a hash for
each node of the graph.

=head2 infer_shape, infer_type, infer_shape_partial, infer_type_partial

    my ($arguments, $outputs, $states) = $net->infer_shape(data => [32, 100]);

Each takes what is known of the inputs, by name or in the order of the arguments. If anything stays
unknown, the first two warn and return three undefs. The others give 0 for an unknown size, C<[]>
for an unknown rank and undef for an unknown dtype.

=head2 bind

    $net->bind(ctx => mx->cpu, args => \%arrays, args_grad => \%buffers, grad_req => 'write',
        aux_states => \%states, group2ctx => {})

An L<AI::MXNet::Executor> on the given arrays, each kind as a hash or as a list in order. Only
arguments with an array in C<args_grad> get a gradient. C<grad_req> is C<write>, C<add> or C<null>,
for all of them or in a hash or a list.

=head2 simple_bind

    $net->simple_bind(ctx => mx->cpu, shapes => \%shapes, grad_req => 'write', type_dict => {},
        stype_dict => {}, group2ctx => {}, shared_exec => undef, shared_arg_names => [])

An executor on new arrays of zeros, whose shapes follow from those given. It takes the auxiliary
states, and the arguments in C<shared_arg_names> with their gradients, from C<shared_exec>.

Both warn of a name that the symbol lacks, except in C<args> and C<aux_states>.

=head2 eval

    my $outputs = $net->eval(args => \%arrays, ctx => mx->cpu);

Runs the graph once.

=head2 tojson, save, debug_str

The graph as JSON in UTF-8; the same written atomically to a file; and a listing of its nodes.

=head2 handle

The C API's handle, which the object still owns.

=cut
