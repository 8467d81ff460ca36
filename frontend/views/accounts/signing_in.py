"""Signing in and out, and making the first admin."""

from django import forms
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from annotation.accounts.members import add_user, user_named
from frontend.pages import refusals_shown_on
from frontend.signing_in import sign_in
from frontend.views.accounts.first_admin import LINK_PREFIX, link_is_good


class LoginForm(AuthenticationForm):
    def clean_username(self) -> str:
        """One spelling of each name, so that wrong passwords count together in any letter case."""
        name = self.cleaned_data["username"]
        user = user_named(name)
        return user.username if user else name.casefold()


class LoginView(auth_views.LoginView):
    form_class = LoginForm

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        return sign_in(self.request, form.get_user(), self.get_success_url())


class FirstAdminForm(forms.Form):
    username = forms.CharField(max_length=150, widget=forms.TextInput({"autofocus": True}))
    password = forms.CharField(
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="At least 8 characters, and not a common one.",
    )
    again = forms.CharField(
        label="The same password again", strip=False, widget=forms.PasswordInput
    )

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.cleaned_data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


@login_not_required
def first_admin(request: HttpRequest, token: str) -> HttpResponse:
    form = FirstAdminForm(request.POST or None)
    with refusals_shown_on(form), transaction.atomic():
        if not link_is_good(token):
            raise Http404("This link has been used, or has expired.")
        if form.is_valid():
            name, password = form.cleaned_data["username"], form.cleaned_data["password"]
            admin = add_user(actor=None, name=name, password=password, admin=True)
            return sign_in(request, admin)
    return render(request, "frontend/accounts/first_admin.html", {"form": form})


urlpatterns = [
    path("login/", LoginView.as_view(), name="login"),
    path("logout/", auth_views.LogoutView.as_view(), name="logout"),
    path(f"{LINK_PREFIX}/<str:token>/", first_admin, name="first-admin"),
]
