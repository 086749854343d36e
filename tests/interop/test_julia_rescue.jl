# Julia loads files that were cut and completed from an earlier save, with their own types, and resumes from them.

using Test

include("julia_cli.jl")
include(joinpath(ROOT, "tests/fixtures/twins/twins.jl"))

"Saves both, cuts the first within the array `inside`, completes it and loads it."
function mended(own, donor, extension, inside, loader=variables)
    source, earlier = tempname(SCRATCH) * extension, tempname(SCRATCH) * extension
    save_run(source, own)
    save_run(earlier, donor)
    bytes = read(source)
    write(source, bytes[1:first(findfirst(collect(reinterpret(UInt8, vec(inside))), bytes))+5])
    loader(export_file(source, extension, "--fill-from", earlier))
end

@testset "a cut $extension file" for extension in (".jld2", ".bson")
    own, donor = run_at(7), run_at(3)
    loaded = mended(own, donor, extension, Dict(own)[:moments][2].state[1])
    @test all(typeof(loaded[string(name)]) == typeof(value) for (name, value) in own)
    @test length(loaded) == length(own)
    states(variables) = [moments.state[1] for moments in variables]
    @test states(loaded["moments"]) == [states(Dict(own)[:moments])[1:1]; states(Dict(donor)[:moments])[2:3]]
    @test loaded["extra"]["tied"] === loaded["model"].layers[1].weight
    extension == ".jld2" && @test (loaded["epoch"], loaded["step"], loaded["best"]) == (7, 700, 1 / 3)
end

@testset "state stays keyed by the weights" begin
    own, donor = keyed_run_at(7), keyed_run_at(3)
    loaded = mended(own, donor, ".jld2", Dict(own)[:model].layers[2].weight)
    old = Dict(donor)[:model].layers
    @test [loaded["state"][layer.weight] for layer in loaded["model"].layers] == [2 .* layer.weight for layer in old]
    @test loaded["model"].layers[1].weight == Dict(own)[:model].layers[1].weight
end

@testset "a variable keeps a name that survives" begin
    own, donor = Dict(run_at(7))[:model], Dict(run_at(3))[:model]
    loaded = mended([:model_state => own], [:state => donor], ".bson", own.layers[2].weight)
    @test collect(keys(loaded)) == ["model_state"]
    @test same(loaded["model_state"], (layers=(own.layers[1], donor.layers[2:3]...),))
end

@testset "groups come back" begin
    own, donor = grouped_run_at(7), grouped_run_at(3)
    @test mended(own, donor, ".jld2", Dict(own)["model/2/weight"], load) == Dict([own[1:2]; donor[3:end]])
end

if Base.find_package("Optimisers") === nothing
    println("Skipped: the next step from a completed file needs Optimisers.")
else
    using Optimisers

    function trained(steps)
        model = (first=Float32.(reshape(1:12, 3, 4)), second=Float32.(reshape(21:32, 3, 4)))
        state = Optimisers.setup(Adam(0.1), model)
        for _ in 1:steps
            state, model = Optimisers.update(state, model, model)
        end
        (; model, state)
    end

    @testset "the next step from a cut $extension file" for extension in (".jld2", ".bson")
        own, donor = trained(5), trained(2)
        loaded = mended([:run => own], [:run => donor], extension, own.state.second.state[1])["run"]
        expected = (first=own.state.first, second=donor.state.second)
        if extension == ".jld2" # It stores the decayed rates before the moments, so they survive.
            expected.second.state = (expected.second.state[1:2]..., own.state.second.state[3])
        end
        @test Optimisers.update(loaded.state, loaded.model, own.model)[2] ==
              Optimisers.update(expected, own.model, own.model)[2]
    end
end
