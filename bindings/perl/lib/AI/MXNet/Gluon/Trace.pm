package AI::MXNet::Gluon::Trace;

# A block's computation as a graph, with the nesting of its arguments and of its results.
#
# A layout mirrors nested lists. Its leaves count the outputs of a symbol: 1 also stands for an
# array, and 0 for an undef.

use v5.36;
use experimental qw(for_list);

use List::Util qw(first mesh);

use AI::MXNet::CachedOp;
use AI::MXNet::Error                 qw(fail shown);
use AI::MXNet::Gluon::ParameterFiles qw(brief_list);
use AI::MXNet::Symbol;

use constant SYM => 'AI::MXNet::Symbol';

# Returns the layout, and appends the arrays and symbols to `$leaves`.
sub _flatten ($item, $leaves) {
    return [map { _flatten($_, $leaves) } @$item] if ref $item eq 'ARRAY';
    return 0                                      if !defined $item;
    push @$leaves, $item;
    return 1          if $item isa AI::MXNet::NDArray;
    return $item->len if $item isa AI::MXNet::Symbol;
    return fail("a traced block got or returned ${\ shown($item)}; "
        . 'expected an array, a symbol, undef or a list of those');
}

sub _regroup ($layout, $leaves) {
    return [map { _regroup($_, $leaves) } @$layout] if ref $layout;
    return $layout > 1 ? [splice @$leaves, 0, $layout] : $layout ? shift @$leaves : undef;
}

sub _layout_text ($layout) {
    return ref $layout ? '[' . join(', ', map { _layout_text($_) } @$layout) . ']' : $layout;
}

# Leaving out a last argument is the same as passing undef for it.
sub _flatten_arguments ($args) {
    my $layout = _flatten($args, \my @leaves);
    pop @$layout while @$layout && !$layout->[-1];
    return $layout, \@leaves;
}

# The first array or symbol, at any depth.
sub first_tensor (@items) {
    return first { $_ isa AI::MXNet::Arithmetic }
        map { ref eq 'ARRAY' ? first_tensor(@$_) : $_ } @items;
}

# Calls the function with a variable in the place of each array.
sub of ($class, $function, $args) {
    my ($layout, $leaves) = _flatten_arguments($args);
    my @inputs = map { SYM->var(@$leaves == 1 ? 'data' : "data$_") } keys @$leaves;
    return $class->new(\@inputs, $layout, $function->(_regroup($layout, [@inputs])->@*));
}

sub new ($class, $inputs, $in_layout, $result) {
    my $out_layout = _flatten($result, \my @outputs);
    fail('a hybridized block must compute its outputs with $F, but returned ' . shown($result))
        if !@outputs || grep { !($_ isa AI::MXNet::Symbol) } @outputs;
    return bless {
        input_names => [map { $_->name } @$inputs],
        output      => @outputs == 1 ? $outputs[0] : SYM->Group(@outputs),
        nesting     => _layout_text($in_layout),
        out_layout  => $out_layout,
    }, $class;
}

sub output ($self)      { return $self->{output} }
sub input_names ($self) { return $self->{input_names}->@* }

sub accepts ($self, $args) {
    return _layout_text((_flatten_arguments($args))[0]) eq $self->{nesting};
}

# A hash of the array or symbol for each input.
sub _match ($self, $args) {
    my ($layout, $leaves) = _flatten_arguments($args);
    my $nesting = _layout_text($layout);
    fail("the block's graph takes arguments nested as $self->{nesting} but got $nesting, "
        . 'where 1 is an array and 0 is undef; hybridize makes it trace again')
        if $nesting ne $self->{nesting};
    return { mesh $self->{input_names}, $leaves };
}

# Gives the parameters the shapes that these arguments imply.
sub settle_shapes ($self, $params, $args) {
    my ($graph, $arrays) = ($self->{output}, $self->_match($args));
    my %known = map { $_ => $arrays->{$_}->shape }
        grep { exists $arrays->{$_} } $graph->list_inputs->@*;
    my ($of_arguments, undef, $of_states) = $graph->infer_shape_partial(\%known);
    my @names = map { @$_ } $graph->list_arguments, $graph->list_auxiliary_states;
    for my ($name, $shape) (mesh \@names, [@$of_arguments, @$of_states]) {
        $params->at($name)->shape($shape) if @$shape && $params->contains($name);
    }
    return;
}

# Fills those of the needed parameters that await their shapes.
sub finish_initialization ($self, $params, $needed, $args) {
    my @waiting = grep { $_->{_pending} } @$needed;
    if (grep { !$_->_has_shape } @waiting) {
        eval { $self->settle_shapes($params, $args); 1 }
            or fail("cannot find the shapes of ${\ brief_list(map { $_->name } @waiting)}: "
                . ($@ isa AI::MXNet::Error ? $@->message : $@));
    }
    $_->_finish_deferred_init for @waiting;
    return;
}

# Returns code that runs the graph on a context and a list of arguments.
sub compile ($self, $params, $flags, $sample_args) {
    my @names    = $self->{output}->list_inputs->@*;
    my %is_input = map  { $_ => 1 } $self->input_names;
    my @unknown  = grep { !$is_input{$_} && !$params->contains($_) } @names;
    fail("the graph needs ${\ brief_list(@unknown)}, which is neither an input nor a parameter of "
        . 'the block or its children')
        if @unknown;
    my %param = map { $_ => $params->at($_) } my @needed = grep { !$is_input{$_} } @names;
    $self->finish_initialization($params, [@param{@needed}], $sample_args);
    $_->list_data for @param{@needed};    # Fails before anything is kept, if one has no values.

    my $graph = AI::MXNet::CachedOp->new($self->{output}, $flags);
    return sub ($ctx, $args) {
        my $inputs  = $self->_match($args);
        my $outputs = $graph->call(map { $inputs->{$_} // $param{$_}->data($ctx) } @names);
        return _regroup($self->{out_layout}, ref $outputs eq 'ARRAY' ? $outputs : [$outputs]);
    };
}

# A copy of the graph that starts from other symbols. With the parameters' own variables, a graph
# that holds two such copies has each parameter once.
sub applied_to ($self, $params, $args) {
    my $inputs = $self->_match($args);
    my $output = $self->{output}->call(
        { map { $_ => $inputs->{$_} // $params->at($_)->var } $self->{output}->list_inputs->@* });
    return _regroup($self->{out_layout}, [@$output]);
}

1;
