package AI::MXNet::Gluon::Block;

use v5.36;

use List::Util   qw(all any pairkeys);
use Scalar::Util qw(refaddr);

use AI::MXNet::Arguments qw(REQUIRED arguments code_of options);
use AI::MXNet::Classes   qw(short_name);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::Gluon::ParameterDict;
use AI::MXNet::Gluon::ParameterFiles qw(LOAD_OPTIONS assign read_arrays save_values untagged);
use AI::MXNet::Symbol::NameManager;

use parent 'AI::MXNet::Configurable';

use overload
    '&{}'    => sub ($self, @) { sub (@inputs) { $self->call(@inputs) } },
    '""'     => sub ($self, @) { $self->_description },
    '0+'     => sub ($self, @) { refaddr $self },
    bool     => sub (@) { 1 },
    fallback => 1;

use constant DICT  => 'AI::MXNet::Gluon::ParameterDict';
use constant NAMES => 'AI::MXNet::Symbol::NameManager';

# The block whose name_scope is running.
our $PARENT;

sub _family_signature ($) { return (prefix => undef, params => undef) }

# The word from which automatic prefixes are made.
sub _alias ($self) { return lc short_name($self) }

# Saved parameters load by these names, so they must be the ones that Python gives.
sub BUILD ($self) {
    my ($prefix, $shared) = delete @$self{qw(prefix params)};
    my $alias = $self->_alias;
    $prefix //= ($PARENT ? $alias . $PARENT->{_counts}{$alias}++ : NAMES->current->get('', $alias))
        . '_';
    my $outer = $PARENT ? $PARENT->params : DICT->new;

    # A block that shares parameters looks them up under their owner's prefix, not its own.
    $self->{_params} = DICT->new(defined $shared
        ? (prefix => DICT->_of($shared)->prefix, shared => $shared)
        : (prefix => $outer->prefix . $prefix,   shared => $outer->{shared}));
    $self->{_prefix}    = ($PARENT ? $PARENT->prefix : '') . $prefix;
    $self->{_has_scope} = length $prefix;
    @$self{qw(_child_names _children _own)} = ([], {}, {});
    return;
}

sub prefix ($self) { return $self->{_prefix} }
sub name ($self)   { return $self->{_prefix} =~ s/_\z//r }
sub params ($self) { return $self->{_params} }

sub name_scope ($self, $code) {
    return code_of('the block', $code)->() if !$self->{_has_scope};
    local $PARENT = $self;
    return NAMES->Prefix($self->{_prefix})->scope($code);
}

sub children ($self) { return [$self->{_children}->@{ $self->{_child_names}->@* }] }

sub register_child ($self, $block, $name = scalar $self->{_child_names}->@*) {
    fail("a child of ${\ $self->name} is ${\ shown($block)}; expected a block")
        if !($block isa AI::MXNet::Gluon::Block);
    fail("'$name' is a parameter of ${\ $self->name} already") if $self->{_own}{$name};
    $block->apply(sub ($part) { fail($self->name . ' cannot contain itself') if $part == $self });
    push $self->{_child_names}->@*, $name if !$self->{_children}{$name};
    return $self->{_children}{$name} = $block;
}

sub register_parameter ($self, $param, $name) {
    fail("'$name' of ${\ $self->name} is ${\ shown($param)}; expected a parameter")
        if !($param isa AI::MXNet::Gluon::Parameter);
    fail("'$name' of ${\ $self->name} cannot be replaced; use its set_data")
        if ($self->{_children}{$name} // $self->{_own}{$name} // $param) != $param;
    $self->{_params}->_add_all($param);
    return $self->{_own}{$name} = $param;
}

# Declares a parameter under the name by which hybrid_forward gets it.
sub _declare ($self, $name, @settings) {
    return $self->register_parameter($self->{_params}->get($name, @settings), $name);
}

sub AUTOLOAD ($self, @args) {
    my $name = our $AUTOLOAD =~ s/.*:://r;
    if (ref $self && @args == 1) {
        return $self->register_child(@args, $name)     if $args[0] isa AI::MXNet::Gluon::Block;
        return $self->register_parameter(@args, $name) if $args[0] isa AI::MXNet::Gluon::Parameter;
    }
    my $member = ref $self && ($self->{_children}{$name} // $self->{_own}{$name})
        or fail(sprintf "%s has no method, child or parameter '%s'", ref $self || $self, $name);
    return @args ? fail("$name takes no inputs; to call a child, write \$self->$name->(...)")
                 : $member;
}

sub DESTROY ($) { return }

sub apply ($self, $code) {
    $_->apply($code) for $self->children->@*;
    code_of('the function', $code)->($self);
    return $self;
}

sub collect_params ($self, $select = '') {
    $self->_refuse_strays;
    my $found = DICT->new(prefix => $self->{_params}->prefix);
    $found->_add_all(grep { $_->name =~ /\A(?:$select)/ } $self->{_params}->values->@*);
    $found->update($_->collect_params($select)) for $self->children->@*;
    return $found;
}

# A block that is only kept in the hash would go untrained and unsaved.
sub _refuse_strays ($self) {
    my %is_child = map { refaddr($_) => 1 } $self->children->@*;
    for my $key (sort grep { !/\A_/ } keys %$self) {
        my $value = $self->{$key};
        next if !any { $_ isa AI::MXNet::Gluon::Block && !$is_child{ refaddr $_ } }
            ref $value eq 'ARRAY' ? @$value : ref $value eq 'HASH' ? values %$value : $value;
        fail("'$key' of ${\ $self->name} holds a block that is not a child; "
            . "set it with \$self->$key(\$block), or call register_child");
    }
    return;
}

# Pairs of a path of member names, such as body.0.weight, and the parameter there.
sub _params_by_path ($self, $path = '') {
    return (
        (map { ("$path$_" => $self->{_own}{$_}) } sort keys $self->{_own}->%*),
        (map { $self->{_children}{$_}->_params_by_path("$path$_.") } $self->{_child_names}->@*),
    );
}

sub initialize ($self, @args) { return $self->collect_params->initialize(@args) }

sub save_parameters ($self, @args) {
    my ($file, $is_deduplicated) = arguments(\@args, filename => REQUIRED, deduplicate => 0);
    $self->apply(\&_refuse_strays);
    my %params = my @pairs = $self->_params_by_path;
    if ($is_deduplicated) {
        my %last_path = map { refaddr($params{$_}) => $_ } pairkeys @pairs;
        %params = %params{ values %last_path };
    }
    return save_values($file, \%params);
}

sub load_parameters ($self, @args) {
    my %given   = options(\@args, filename => REQUIRED, LOAD_OPTIONS);
    my $arrays  = read_arrays($given{filename});
    my %by_path = $self->_params_by_path;
    return assign(\%by_path, $arrays, $given{filename}, \%given)
        if (any { /\./ } keys %$arrays) || all { $by_path{$_} } keys %$arrays;

    # An exported model has the full names, and ParameterDict's save may strip the prefix.
    my $params = $self->collect_params;
    $given{restore_prefix} =
        (any { $params->contains(untagged($_)) } keys %$arrays) ? '' : $self->prefix;
    return $params->_assign($arrays, $given{filename}, \%given);
}

sub hybridize ($self, @args) {
    $_->hybridize(@args) for $self->children->@*;
    return;
}

sub cast ($self, $dtype) {
    $_->cast($dtype) for $self->children->@*, $self->{_params}->values->@*;
    return;
}

sub call ($self, @inputs) { return _one_result($self->forward(@inputs)) }

sub _one_result (@results) { return @results > 1 ? \@results : $results[0] }

sub forward ($self, @) { return fail(ref($self) . ' must define forward') }

sub _description ($self) {
    my %default  = my @signature = $self->signature;
    my @settings = map { "$_ => ${\ shown($self->{$_})}" }
        grep { shown($self->{$_}) ne shown($default{$_}) } pairkeys @signature;
    my $rows = join '', map { "($_): $self->{_children}{$_}\n" =~ s/^/  /gmr }
        $self->{_child_names}->@*;
    return short_name($self) . '(' . join(', ', @settings) . ($rows && "\n$rows") . ')';
}

1;

__END__

=head1 NAME

AI::MXNet::Gluon::Block - the base of layers and networks

=head1 SYNOPSIS

    package Residual {
        use parent 'AI::MXNet::Gluon::Block';
        use AI::MXNet::Gluon::NN qw(nn);

        sub signature ($) { return (units => 16) }

        sub BUILD ($self) {
            $self->name_scope(sub { $self->body(nn->Dense($self->{units}, 'relu')) });
        }

        sub forward ($self, $x) { return $x + $self->body->($x) }
    }

    my $net = Residual->new(units => 4);
    $net->initialize;
    my $y = $net->(mx->nd->ones([2, 4]));

=head1 SUBCLASSES

Every block takes C<prefix>, which starts the names of its parameters, and C<params>, another
block's C<collect_params>, whose parameters it then shares. It declares further arguments in a
L<signature|AI::MXNet::Configurable>. As a string, it lists its settings and its children.

=head2 BUILD, forward

C<BUILD> makes the children and the parameters, and C<forward> computes the output.

Calling a method that the class lacks with one block or parameter makes that a member, which the
same method then returns. Give members the names that they have in Python, and both languages can
load the same parameter files.

=head2 register_child, register_parameter

    $self->register_child($block, $name);

Make a member explicitly. A child's default name is its position.

=head2 name_scope

Runs code in which new blocks and symbols get this block's prefix.

=head1 METHODS

=head2 call

Runs the block, which also acts as a code reference for this. Several outputs come as a reference
to a list.

=head2 name, prefix, params, children

The prefix without its last underscore, and with it; the
L<ParameterDict|AI::MXNet::Gluon::ParameterDict> of the block's own parameters; and a list of its
children.

=head2 collect_params

The parameters of the block and its descendants, or those whose names start with a match of a
regular expression.

=head2 initialize

    $net->initialize(init => 'uniform', ctx => undef, force_reinit => 0)

C<init> serves the parameters that have no initializer of their own. C<ctx> may be a list.

=head2 save_parameters

    $net->save_parameters($path, deduplicate => 0)

Saves the values by their place in the network, so that prefixes do not matter. With C<deduplicate>,
a shared parameter is saved once.

=head2 load_parameters

    $net->load_parameters($path, ctx => undef, allow_missing => 0, ignore_extra => 0,
        cast_dtype => 0, dtype_source => 'current')

Loads such a file, one that this network exported, or one whose names lack only this block's prefix.
With C<cast_dtype>, dtypes may differ, and C<dtype_source> says which holds: C<current> or C<saved>.
If anything does not fit, nothing is loaded.

=head2 hybridize

Hybridizes the descendants that are L<hybrid|AI::MXNet::Gluon::HybridBlock>.

=head2 cast, apply

Convert all parameters to a dtype; and call code with each descendant, children first, and then
with this block.

=cut
