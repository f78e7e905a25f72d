package AI::MXNet::Gluon::SymbolBlock;

use v5.36;
use experimental qw(for_list);

use JSON::PP   ();
use List::Util qw(mesh);

use AI::MXNet::Arguments qw(REQUIRED as_list options);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::Gluon::ParameterFiles qw(brief_list);

use parent 'AI::MXNet::Gluon::HybridBlock';

sub signature ($)         { return (outputs => REQUIRED, inputs => REQUIRED) }
sub _family_signature ($) { return (params => undef) }

sub new ($class, @args) {
    my $self = $class->SUPER::new(@args);

    # The graph's names are complete, so no prefix goes before them.
    $self->{_prefix} = $self->{_params}{prefix} = '';
    my @variables = map { _variables_of($_) } as_list($self->{inputs});
    my @outputs   = as_list($self->{outputs});
    $self->{_trace} = AI::MXNet::Gluon::Trace->new(\@variables, [(1) x @variables],
        @outputs == 1 ? @outputs : \@outputs);
    $self->_declare_parameters;
    return $self;
}

sub _variables_of ($group) {
    return @$group if $group isa AI::MXNet::Symbol && !$group->get_children;
    return fail("an input is ${\ shown($group)}; expected a variable");
}

sub _declare_parameters ($self) {
    my ($graph, $params) = ($self->{_trace}->output, $self->{_params});
    my %is_input = map { $_ => 1 } $self->{_trace}->input_names;
    my ($argument_types, undef, $state_types) = $graph->infer_type_partial;
    my @kinds = (
        write => [mesh $graph->list_arguments,        $argument_types],
        null  => [mesh $graph->list_auxiliary_states, $state_types],
    );
    for my ($grad_req, $variables) (@kinds) {
        for my ($name, $dtype) (@$variables) {
            next if $is_input{$name} || $params->_find($name);
            $params->get($name, grad_req => $grad_req, dtype => $dtype, allow_deferred_init => 1);
        }
    }

    # As members, which is how save_parameters names them, they lose what all start with.
    my ($common) = my @names = $params->keys->@*;
    for my $name (@names) {
        chop $common while rindex($name, $common, 0) < 0;
    }
    $self->{_own} = { map { substr($_, length $common) => $params->at($_) } @names };
    return;
}

sub imports ($class, @args) {
    my %given = options(\@args, symbol_file => REQUIRED, input_names => REQUIRED, param_file => '',
        ctx => undef, allow_missing => 0, ignore_extra => 0);
    my ($path, $names, $param_file) = delete @given{qw(symbol_file input_names param_file)};
    my $graph    = AI::MXNet::Symbol->load($path);
    my %is_known = map { $_ => 1 } my @known = $graph->list_inputs->@*;
    fail("$path has no input ${\ brief_list(as_list($names))}, only ${\ brief_list(@known)}")
        if !grep { $is_known{$_} } as_list($names);
    fail('imports: ctx, allow_missing and ignore_extra need a param_file')
        if !length $param_file && grep { $_ } values %given;
    my @inputs = map { AI::MXNet::Symbol->var(name => $_) } as_list($names);
    my $self   = $class->new($graph, \@inputs);
    $self->params->load(%given, filename => $param_file, cast_dtype => 1, dtype_source => 'saved')
        if length $param_file;
    return $self;
}

sub _forget_graph ($self) {
    delete $self->{_compiled};
    return;
}

sub _trace_for ($self, $)          { return $self->{_trace} }
sub _forward_arrays ($self, @call) { return $self->_run_graph(@call) }

sub _forward_symbols ($self, @inputs) {
    return $self->{_trace}->applied_to($self->params, \@inputs);
}

sub cast ($self, $dtype) {
    my %is_wide = $dtype eq 'float16' ? map { $_ => 1 } $self->_batch_norm_parameters : ();
    $_->cast($is_wide{ $_->name } ? 'float32' : $dtype) for $self->params->values->@*;
    return $self->_forget_graph;
}

sub _batch_norm_parameters ($self) {
    my $nodes = JSON::PP::decode_json($self->{_trace}->output->tojson)->{nodes};
    return map { $nodes->[$_->[0]]{name} } map { $_->{inputs}->@[1 .. 4] }
        grep { $_->{op} =~ /BatchNorm/ } @$nodes;
}

1;

__END__

=head1 NAME

AI::MXNet::Gluon::SymbolBlock - a block made from a finished graph

=head1 SYNOPSIS

    my $net = gluon->SymbolBlock->imports('net-symbol.json', ['data'], 'net-0000.params');
    my $y   = $net->($x);

=head1 METHODS

It is a L<AI::MXNet::Gluon::HybridBlock>, so it can be trained and be part of another.

=head2 new

    gluon->SymbolBlock($outputs, $inputs, params => undef)

Runs the graph from the variables in C<$inputs> to C<$outputs>. Its other variables become
parameters, taken from C<params> where that has their names.

=head2 imports

    gluon->SymbolBlock->imports($symbol_file, \@input_names, $param_file,
        ctx => undef, allow_missing => 0, ignore_extra => 0)

Loads a model that any language exported, or a Module's checkpoint.

=head2 cast

Converts the parameters. Beside float16, those of BatchNorm are float32.

=head2 signature

See L<AI::MXNet::Configurable>.

=cut
